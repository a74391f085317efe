"""A gallery in one encrypted file, to move it to another installation."""
