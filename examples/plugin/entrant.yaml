version: 1
name: reviewer of two files
harness: reviewer
model: gpt-4o
options: {files: 2}
