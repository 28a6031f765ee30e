"""The public functions. Each checks and documents its arguments, and hands the work to the packages below."""
