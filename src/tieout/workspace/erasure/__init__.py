"""Erasing personal data: what is selected, what must stay, and the one transaction that removes the rest."""
