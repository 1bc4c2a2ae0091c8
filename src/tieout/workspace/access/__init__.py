"""Who may do what: keys, tokens and sign-ins."""
