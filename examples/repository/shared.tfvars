stage = "demo"
