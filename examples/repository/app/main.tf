variable "stage" {}

data "terraform_remote_state" "database" {
  backend = "local"
  config  = { path = "../database/terraform.tfstate" }
}

resource "terraform_data" "server" {
  input = {
    stage    = var.stage
    database = data.terraform_remote_state.database.outputs.address
  }
}
