"""One reader per label format. Each turns files into `Labels` and decides no class."""
