# The reporter.
