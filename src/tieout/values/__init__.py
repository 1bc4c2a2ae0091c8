"""Numbers, money, dates and times as people write them."""
