"""CNOS: SAM proposals, classified against templates."""
