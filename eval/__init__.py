"""The harness: data sets, runs, scoring, studies and reports. Installed as `bop_eval`."""
