"""Model packs: changing, checking and signing them."""
