"""Measurements that results/ quotes."""
