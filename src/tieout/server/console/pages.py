"""Every page and form of the console."""

from tieout.server.console import entries, reviews, rules, signing_in

PAGES = [*signing_in.PAGES, *reviews.PAGES, *entries.PAGES, *rules.PAGES]
