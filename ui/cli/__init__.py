"""The `sikia` command, one module per subcommand. Each imports its backend when it runs, so that --help is fast."""
