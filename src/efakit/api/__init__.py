"""The public functions and result classes. They only call down."""
