"""A reader for each format of log. `misstep.logs.formats` lists them, and `base.Reader` says what one must do."""
