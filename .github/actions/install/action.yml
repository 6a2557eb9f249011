name: Install Terrane
description: Installs a release of Terrane, or a local archive, after verifying its checksum, and puts it on PATH.

inputs:
  version:
    description: A release such as 0.1.0, or `latest`. The default is the version that this action comes with.
    default: ""
  archive:
    description: A local archive to install instead of a release. Its SHA256SUMS file must be beside it.
    default: ""
  token:
    description: Reads the releases of the repository that this action comes from.
    default: ${{ github.token }}

outputs:
  version:
    description: The version that was installed.
    value: ${{ steps.install.outputs.version }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        ARCHIVE: ${{ inputs.archive }}
        GH_TOKEN: ${{ inputs.token }}
        # An action that is used by its path has no repository of its own.
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"
