await Peer.Server.Serve(settings => new Peer.ExtensionRuntime(settings));
