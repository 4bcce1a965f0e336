metadata description = 'Respool on Flex Consumption, with its own storage account, a managed identity and Application Insights.'

@description('A task hub that the official runtime is running, in a storage account that exists already.')
type attachedHub = {
  name: string

  @description('What requests call it, where two hubs have one name.')
  alias: string?

  storageAccount: string
  resourceGroup: string
  subscriptionId: string?

  @description('Without this, the identity gets only reader roles on that account.')
  writable: bool?
}

@description('The function app, and so NAME.azurewebsites.net.')
@minLength(2)
@maxLength(32)
param name string

param location string = resourceGroup().location

param nodeVersion '22' | '24' = '22'

param attachedHubs attachedHub[] = []

@description('More app settings, such as RESPOOL_SWEEP_FIX. Each deployment replaces all settings of the app.')
@secure()
param settings object = {}

@description('The limit for each queue or timer function, and for the HTTP functions together.')
@minValue(40)
@maxValue(1000)
param maximumInstanceCount int = 40

// User-assigned, so that its roles exist before the app first reaches for storage.
resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: '${name}-identity'
  location: location
}

resource storage 'Microsoft.Storage/storageAccounts@2023-05-01' = {
  name: 'respool${uniqueString(resourceGroup().id, name)}'
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    allowBlobPublicAccess: false
    allowSharedKeyAccess: false
    minimumTlsVersion: 'TLS1_2'
    supportsHttpsTrafficOnly: true
  }

  resource blobs 'blobServices' = {
    name: 'default'

    resource deployments 'containers' = {
      name: 'deployments'
    }
  }
}

module ownRoles 'storage-roles.bicep' = {
  name: '${name}-own-roles'
  params: {
    storageAccount: storage.name
    principalId: identity.properties.principalId
    access: 'host'
  }
}

// One at a time: hubs that share an account ask for the same assignments.
@batchSize(1)
module attachedRoles 'storage-roles.bicep' = [
  for (hub, index) in attachedHubs: {
    name: '${name}-attached-roles-${index}'
    scope: resourceGroup(hub.?subscriptionId ?? subscription().subscriptionId, hub.resourceGroup)
    params: {
      storageAccount: hub.storageAccount
      principalId: identity.properties.principalId
      access: (hub.?writable ?? false) ? 'write' : 'read'
    }
  }
]

resource workspace 'Microsoft.OperationalInsights/workspaces@2023-09-01' = {
  name: '${name}-logs'
  location: location
  properties: {
    sku: { name: 'PerGB2018' }
    retentionInDays: 30
  }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: '${name}-insights'
  location: location
  kind: 'web'
  properties: {
    Application_Type: 'web'
    WorkspaceResourceId: workspace.id
  }
}

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: '${name}-plan'
  location: location
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

func connection(setting string, account string, clientId string) object => {
  '${setting}__blobServiceUri': 'https://${account}.blob.${environment().suffixes.storage}'
  '${setting}__queueServiceUri': 'https://${account}.queue.${environment().suffixes.storage}'
  '${setting}__tableServiceUri': 'https://${account}.table.${environment().suffixes.storage}'
  '${setting}__credential': 'managedidentity'
  '${setting}__clientId': clientId
}

func hubEntry(hub attachedHub) string =>
  '${hub.?alias == null ? '' : '${hub.?alias}:'}${hub.name}=Account_${hub.storageAccount}'

var hubSettings = {
  RESPOOL_ATTACHED_HUBS: join(map(attachedHubs, hub => hubEntry(hub)), ',')
  RESPOOL_WRITABLE_HUBS: join(map(filter(attachedHubs, hub => hub.?writable ?? false), hub => hub.?alias ?? hub.name), ',')
}

resource app 'Microsoft.Web/sites@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp,linux'
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: { '${identity.id}': {} }
  }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    siteConfig: { minTlsVersion: '1.2' }
    functionAppConfig: {
      runtime: { name: 'node', version: nodeVersion }
      scaleAndConcurrency: { instanceMemoryMB: 2048, maximumInstanceCount: maximumInstanceCount }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: '${storage.properties.primaryEndpoints.blob}${storage::blobs::deployments.name}'
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: identity.id }
        }
      }
    }
  }
  dependsOn: [ownRoles, attachedRoles]

  resource config 'config' = {
    name: 'appsettings'
    properties: shallowMerge([
      connection('AzureWebJobsStorage', storage.name, identity.properties.clientId)
      ...map(
        attachedHubs,
        hub => connection('Account_${hub.storageAccount}', hub.storageAccount, identity.properties.clientId)
      )
      { APPLICATIONINSIGHTS_CONNECTION_STRING: insights.properties.ConnectionString }
      // On this plan each queue function has hosts of its own, which a ping from another cannot wake.
      { AzureFunctionsJobHost__extensions__queues__maxPollingInterval: '00:00:01' }
      hubSettings
      settings
    ])
  }
}

output url string = 'https://${app.properties.defaultHostName}/api'
output principalId string = identity.properties.principalId
