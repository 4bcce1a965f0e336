#Requires -Version 7.2
<#
.SYNOPSIS
Respool's runbooks for PowerShell. Each throws if its job fails.

.DESCRIPTION
This is one file without parameter sets, so that Azure Automation can import it as it is. Url, Key and
TaskHub default to RESPOOL_URL, RESPOOL_KEY and RESPOOL_TASK_HUB. A rewind needs TaskHub once any hub
is attached.

.EXAMPLE
./Invoke-Respool.ps1 RewindFailed -ErrorText 'carrier is down' -Reason 'carrier is back' -DryRun

.EXAMPLE
./Invoke-Respool.ps1 Rewind -Filter '{"instanceIds": "order-1"}' -Reason 'paid by phone' -Options '{"result": "paid"}'

.EXAMPLE
./Invoke-Respool.ps1 Replay -InstanceId order-1

.EXAMPLE
./Invoke-Respool.ps1 Scan -Table Orders -Driver copy -Parameters '{"destination": "OrdersCopy"}'
#>
param(
    [Parameter(Mandatory, Position = 0)]
    [ValidateSet('RewindFailed', 'Rewind', 'Triage', 'Steps', 'Replay', 'Verify', 'Export', 'Import', 'Retention', 'Scan')]
    [string] $Action,
    [string] $ErrorText,
    [string] $Filter,
    [string] $Options,
    [string] $Reason,
    [switch] $DryRun,
    [string] $InstanceId,
    [string] $Path,
    [string] $Table,
    [string] $Driver,
    [string] $Parameters,
    [string] $Url = ($env:RESPOOL_URL ?? 'http://127.0.0.1:7071/api'),
    [string] $Key = $env:RESPOOL_KEY,
    [string] $TaskHub = $env:RESPOOL_TASK_HUB
)

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$attempts = 8
if (([uri] $Url).AbsolutePath -eq '/') { $Url = "$($Url.TrimEnd('/'))/api" }

function Write-Note([string] $Text) {
    Write-Information $Text -InformationAction Continue
}

# Every try has the same Idempotency-Key, so a change is made once.
function Invoke-Api([string] $Method, [string] $PathAndQuery, [string] $Json, [switch] $AsText) {
    $request = @{
        Method             = $Method
        Uri                = "$($Url.TrimEnd('/'))/$PathAndQuery"
        Headers            = @{}
        TimeoutSec         = 150
        SkipHttpErrorCheck = $true
        # A redirect would take the key along to wherever it leads.
        MaximumRedirection = 0
    }
    if ($TaskHub) { $request.Uri += "&taskHub=$([uri]::EscapeDataString($TaskHub))" }
    if ($Key) { $request.Headers['x-functions-key'] = $Key.Trim() }
    if ($Method -eq 'POST') {
        $request.Headers['Idempotency-Key'] = [guid]::NewGuid().ToString()
        $request.ContentType = 'application/json; charset=utf-8'
        $request.Body = [Text.Encoding]::UTF8.GetBytes($Json)
    }

    for ($attempt = 1; ; $attempt++) {
        $response = $null
        try { $response = Invoke-WebRequest @request }
        catch [Net.Http.HttpRequestException], [OperationCanceledException], [IO.IOException] { Write-Note $_.Exception.Message }
        $status = [int] $response.StatusCode
        $reply = if ("$($response.Headers.'Content-Type')" -match 'json') { $response.Content | ConvertFrom-Json }
        if ($status -in 200..299) { return $AsText ? $response.Content : $reply }
        if ($status -eq 401) { throw 'The app refused the key. Check -Key or RESPOOL_KEY.' }

        $passing = $status -in 0, 408, 429 -or $status -ge 500
        if (-not $passing -or $attempt -eq $attempts) {
            throw ($reply.error ? "$($reply.error.message) $($reply.error.remedy)" : "The call failed with status $status.")
        }
        $asked = "$($response.Headers.'Retry-After')"
        $pause = $asked -match '^\d+$' ? [int] $asked : [math]::Pow(2, $attempt - 1)
        Write-Note "No answer, or passing trouble (status $status). Trying again in $pause s."
        Start-Sleep -Seconds $pause
    }
}

# Starts a scan and waits for its end.
function Invoke-Scan([string] $Route, [string] $Json) {
    $scan = Invoke-Api POST "${Route}?wait=20" $Json
    while ($scan.state -in 'running', 'stalled') {
        Write-Note "Scan $($scan.id) is $($scan.state): $($scan.rows) rows, $($scan.steps.open) steps open."
        $scan = Invoke-Api GET "scans/$($scan.id)?wait=20"
    }
    if ($scan.state -ne 'completed') {
        throw "Scan $($scan.id) ended as $($scan.state). $($scan.failures.error | Select-Object -Unique)"
    }
    $scan
}

# Gives these fields of each item of a paged list, as text.
function Get-List([string] $PathAndQuery, [string] $List, [string[]] $Fields) {
    $more = ''
    do {
        # ConvertFrom-Json would turn an id that reads as a time into a date.
        $page = [Text.Json.Nodes.JsonNode]::Parse((Invoke-Api GET "$PathAndQuery$more" -AsText))
        foreach ($item in $page[$List]) {
            $shown = [ordered] @{}
            foreach ($name in $Fields) { $shown[$name] = ($item[$name])?.ToString() }
            [pscustomobject] $shown
        }
        $token = ($page['continuationToken'])?.ToString()
        $more = "&continuationToken=$([uri]::EscapeDataString("$token"))"
    } while ($token)
}

function Get-Result($Scan, [string[]] $Fields = ('instanceId', 'outcome', 'operationId', 'message')) {
    Get-List "scans/$($Scan.id)/results?top=1000" results $Fields
}

# A dry run comes first, and the real run is tied to it, so only what was listed is rewound.
function Invoke-Rewind([string] $FilterJson) {
    # ConvertFrom-Json would round a long number.
    $body = [Text.Json.Nodes.JsonNode]::Parse($Options ? $Options : '{}')
    $body.Add('filter', [Text.Json.Nodes.JsonNode]::Parse($FilterJson))
    $body.Add('reason', [Text.Json.Nodes.JsonNode]::Parse((ConvertTo-Json $Reason)))
    $body.Add('dryRun', [Text.Json.Nodes.JsonNode]::Parse('true'))
    $plan = Invoke-Scan rewinds $body.ToJsonString()
    Write-Note "Instances to rewind: $([int] $plan.counters.planned)."
    if ($DryRun -or -not $plan.counters.planned) { return Get-Result $plan }
    Get-Result $plan | Where-Object outcome -NE planned

    $run = Invoke-Scan rewinds (ConvertTo-Json @{ fromScan = $plan.id; reason = $Reason })
    Get-Result $run
    Write-Note "Rewound: $([int] $run.counters.rewound). To take it back: POST scans/$($run.id)/undo"
    if ($run.counters.failed) { throw 'Some rewinds failed.' }
}

# An option of another action must not be passed over: -DryRun would then be no dry run.
$needs = @{
    RewindFailed = 'ErrorText', 'Reason'; Rewind = 'Filter', 'Reason'; Steps = 'InstanceId'; Replay = 'InstanceId'
    Export = 'InstanceId', 'Path'; Import = 'Path'; Scan = 'Table', 'Driver'
}[$Action]
$optional = @{ RewindFailed = 'DryRun'; Rewind = 'DryRun', 'Options'; Retention = 'DryRun'; Scan = 'Parameters' }[$Action]
$takes = @($needs) + @($optional) + ('Action', 'Url', 'Key', 'TaskHub')
$common = [Management.Automation.Cmdlet]::CommonParameters
foreach ($name in $needs) {
    if (-not $PSBoundParameters[$name]) { throw "$Action needs -$name." }
    if ($name -ne 'InstanceId' -and $PSBoundParameters[$name] -like '-*') { throw "A flag stands in place of the value of -$name." }
}
foreach ($name in $PSBoundParameters.Keys) {
    if ($PSBoundParameters[$name] -and $name -notin $takes + $common) { throw "$Action does not take -$name." }
}

$instanceQuery = "instanceId=$([uri]::EscapeDataString($InstanceId))"
switch ($Action) {
    'RewindFailed' { Invoke-Rewind (ConvertTo-Json @{ runtimeStatus = @('Failed'); errorContains = $ErrorText }) }
    'Rewind' { Invoke-Rewind $Filter }
    'Triage' { Get-Result (Invoke-Scan triage '{}') signature, name, task, message, count, firstTime, lastTime }
    'Steps' { Get-List "instances/-/steps?$instanceQuery" steps index, type, name, outcome, error, supplied, discardedBy }
    'Verify' {
        $named = Get-List 'verdicts?top=100' verdicts instanceId, outcome, row, message | Where-Object outcome -NotIn fits, gone
        $named
        if ($named | Where-Object outcome -NE version-waits) { throw 'Some instances would fail, or could not be read.' }
    }
    'Export' {
        $null = New-Item $Path -Value (Invoke-Api GET "instances/-/export?$instanceQuery" -AsText)
        Write-Note 'The file holds every input, result and error in full. Keep it as safe as the hub itself.'
    }
    'Import' {
        $operation = Invoke-Api POST 'imports?wait=20' (Get-Content -LiteralPath $Path -Raw)
        while ($operation.state -eq 'running') { $operation = Invoke-Api GET "operations/$($operation.id)?wait=20" }
        $operation
        if ($operation.state -ne 'succeeded') { throw $operation.error.message }
    }
    'Retention' {
        $scan = Invoke-Scan retention (ConvertTo-Json @{ dryRun = [bool] $DryRun })
        Get-Result $scan instanceId, expired, kept, because
        Write-Note "Expired: $([int] $scan.counters.instancesExpired). Deleted: $([int] $scan.counters.instancesDeleted)."
    }
    'Replay' {
        $replay = Invoke-Api POST "instances/-/replay?$instanceQuery" '{}'
        $replay
        if ($replay.mismatch) { throw 'The code no longer fits the history.' }
    }
    'Scan' {
        $body = [Text.Json.Nodes.JsonNode]::Parse((ConvertTo-Json @{ table = $Table; driver = $Driver }))
        # ConvertFrom-Json would round the driver's numbers, and turn some of its strings into dates.
        if ($Parameters) { $body.Add('parameters', [Text.Json.Nodes.JsonNode]::Parse($Parameters)) }
        Invoke-Scan scans $body.ToJsonString()
    }
}
