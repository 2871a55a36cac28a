"""One module for each question: data and options go in, and a frozen record comes out."""
