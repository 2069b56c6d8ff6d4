"""Defining and managing a study: settings, test protocols, creation, lifecycle and invitation links."""
