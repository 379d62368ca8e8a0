"""What a user holds. Thin: the work is done further down."""
