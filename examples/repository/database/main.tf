variable "stage" {}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "database" {
  input            = "${var.stage} in ${cidrsubnet(data.terraform_remote_state.network.outputs.range, 8, 1)}"
  triggers_replace = data.terraform_remote_state.network.outputs.vpc
}

output "address" {
  value = "${terraform_data.database.id}.db.internal"
}
