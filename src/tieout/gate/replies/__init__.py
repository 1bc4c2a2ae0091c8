"""Holding what a reply says against what the conversation's calls did and found."""
