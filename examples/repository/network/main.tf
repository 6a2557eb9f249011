# Three roots that need no cloud. Run `terrane init -all` and `terrane apply -all` one folder up, change this range, and
# run `terrane plan -all`.
variable "range" {
  default = "10.0.0.0/16"
}

resource "terraform_data" "vpc" {
  triggers_replace = var.range
}

output "vpc" {
  value = terraform_data.vpc.id
}

output "range" {
  value = var.range
}
