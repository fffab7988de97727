"""The arguments of every command that is driven by the config."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="settings; docs/config.md lists them all")
