"""What a workspace does, by subject. Each use case owns its transaction."""
