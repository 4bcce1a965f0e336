await Peer.Server.Serve(settings => new Peer.PlainRuntime(settings));
