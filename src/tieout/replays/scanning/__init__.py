"""`scan`: what some logs hold and where they go wrong, with no policy, and a draft of one."""
