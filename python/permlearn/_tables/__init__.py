"""What the columns of a user's table are: numbers, dates, names, text. It knows no rankings."""
