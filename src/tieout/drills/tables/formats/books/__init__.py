"""What calamine does not tell of a workbook: its size before it is opened, error cells and number formats."""
