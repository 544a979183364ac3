- id: tfdoctor
  name: tfdoctor
  description: Find initialization and input-pipeline faults in TensorFlow programs
  entry: tfdoctor check --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
