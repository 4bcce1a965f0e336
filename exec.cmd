@rem Stands in, on Windows, for the exec by which "npm start" lets signals reach the host.
@%*
