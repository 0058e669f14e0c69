"""Subscribers that pass events on: MQTT, metrics and the console."""
