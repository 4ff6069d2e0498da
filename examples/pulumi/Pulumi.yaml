# docs/guides/pulumi.md says how to add the provider and run this.
name: payhook-example
runtime: yaml

config:
  bankUrl:
    type: string
  bankSecret: # what the platform signs with
    type: string
    secret: true
  handlerSecret: # what the gateway signs with, and your handler holds
    type: string
    secret: true
  handlerSecretVersion: # raise it with each new handlerSecret
    type: integer
    default: 1

resources:
  shop:
    type: payhook:BankSource
    properties:
      name: shop
      secretWo: ${bankSecret}
      secretWoVersion: 1

  orders:
    type: payhook:BankEndpoint
    properties:
      sourceId: ${shop.id}
      name: orders
      url: ${bankUrl}

  ordersSecret:
    type: payhook:BankSecret
    properties:
      endpointId: ${orders.id}
      secretWo: ${handlerSecret}
      secretWoVersion: ${handlerSecretVersion}

outputs:
  ingestUrl: ${shop.ingestUrl}
