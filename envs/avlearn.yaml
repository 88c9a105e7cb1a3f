# For `snakemake --sdm conda`. A test keeps these pins equal to those in constraints.txt.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - av==18.1.1
      - filelock==4.7.0
      - huggingface_hub==2.9.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - openvino==2026.5.1
      - Pebble==5.2.3
      - platformdirs==4.16.0
      - pydantic==2.14.4
      - PyYAML==6.0.5
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - tabulate==0.10.0
      - timm==1.0.32
      - torch==2.14.1
      - torchaudio==2.11.1
      - torchvision==0.29.1
      - tqdm==4.70.2
      - transformers==5.27.1
      - xarray==2026.9.0
      - zarr==3.1.6
