# The tests look into the servers, so for them alone these are published, on loopback.
services:
  postgres: { ports: ["127.0.0.1:8402:5432"], networks: [inside, outside] }
  redis: { ports: ["127.0.0.1:8403:6379"], networks: [inside, outside] }
  store: { ports: ["127.0.0.1:8404:9000"], networks: [inside, outside] }
