"""What a workspace answers with. The store, the server and the client share these types."""
