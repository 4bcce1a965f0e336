using 'main.bicep'

param name = 'contoso-respool'

param attachedHubs = [
  { name: 'Orders', storageAccount: 'contosoorders', resourceGroup: 'orders', writable: true }
  { name: 'Billing', storageAccount: 'contosobilling', resourceGroup: 'billing' }
]

param settings = { RESPOOL_SWEEP_FIX: 'stale-status' }
