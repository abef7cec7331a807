"""The JSON documents that the hub exchanges with phones, and the keys that encrypt and sign them."""
