"""Who may use the hub: dashboard logins, enrolled phones, and the lockout after failed attempts."""
