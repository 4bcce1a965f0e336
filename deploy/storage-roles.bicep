metadata description = 'Gives an identity the data roles that Respool needs on one storage account.'

param storageAccount string
param principalId string
param access 'read' | 'write' | 'host'

var role = {
  blobReader: '2a2b9908-6ea1-4ae2-8e65-a410df84e7d1'
  blobContributor: 'ba92f5b4-2d11-453d-a403-e96b0029c9fe'
  blobOwner: 'b7e6dc6d-f1e8-4753-8033-0f276bb0955b'
  queueReader: '19e7f393-937e-4f77-808e-94535e297925'
  queueContributor: '974c5e8b-45b9-4653-ba55-5f855dd0fb88'
  tableReader: '76199698-9eea-4c19-bc75-cec21354c6b6'
  tableContributor: '0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3'
}

var roles = {
  read: [role.blobReader, role.queueReader, role.tableReader]
  write: [role.blobContributor, role.queueContributor, role.tableContributor]
  // The Functions host keeps its keys and timer locks in blobs, and asks to own them.
  host: [role.blobOwner, role.queueContributor, role.tableContributor]
}

resource account 'Microsoft.Storage/storageAccounts@2023-05-01' existing = {
  name: storageAccount
}

resource assignments 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for id in roles[access]: {
    name: guid(account.id, principalId, id)
    scope: account
    properties: {
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', id)
      principalId: principalId
      principalType: 'ServicePrincipal'
    }
  }
]
