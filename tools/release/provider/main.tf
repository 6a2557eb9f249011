# The check of the packages applies this. No provider of this name is built in, so a real plugin must start.

terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }
}

resource "random_password" "rock" {
  length = 12
}

output "length" {
  value = nonsensitive(length(random_password.rock.result))
}
