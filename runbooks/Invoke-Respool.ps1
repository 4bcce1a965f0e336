#Requires -Version 7.2
<#
.SYNOPSIS
Respool's runbooks for PowerShell. Each throws if its job fails.

.DESCRIPTION
This is one file without parameter sets, so that Azure Automation can import it as it is. Url, Key and
TaskHub default to RESPOOL_URL, RESPOOL_KEY and RESPOOL_TASK_HUB. RewindFailed needs TaskHub once any hub
is attached.

.EXAMPLE
./Invoke-Respool.ps1 RewindFailed -ErrorText 'carrier is down' -Reason 'carrier is back' -DryRun

.EXAMPLE
./Invoke-Respool.ps1 Replay -InstanceId order-1

.EXAMPLE
./Invoke-Respool.ps1 Scan -Table Orders -Driver copy -Parameters '{"destination": "OrdersCopy"}'
#>
param(
    [Parameter(Mandatory, Position = 0)] [ValidateSet('RewindFailed', 'Replay', 'Scan')] [string] $Action,
    [string] $ErrorText,
    [string] $Reason,
    [switch] $DryRun,
    [string] $InstanceId,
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

function Get-Outcome($Scan) {
    $more = ''
    do {
        # ConvertFrom-Json would turn an id that reads as a time into a date.
        $page = [Text.Json.Nodes.JsonNode]::Parse((Invoke-Api GET "scans/$($Scan.id)/results?top=1000$more" -AsText))
        foreach ($result in $page['results']) {
            $outcome = [ordered] @{}
            foreach ($name in 'instanceId', 'outcome', 'operationId', 'message') { $outcome[$name] = ($result[$name])?.ToString() }
            [pscustomobject] $outcome
        }
        $token = ($page['continuationToken'])?.ToString()
        $more = "&continuationToken=$([uri]::EscapeDataString("$token"))"
    } while ($token)
}

# An option of another action must not be passed over: -DryRun would then be no dry run.
$needs = @{ RewindFailed = 'ErrorText', 'Reason'; Replay = @('InstanceId'); Scan = 'Table', 'Driver' }[$Action]
$takes = @{ RewindFailed = 'DryRun'; Scan = 'Parameters' }[$Action], 'Action', 'Url', 'Key', 'TaskHub'
$common = [Management.Automation.Cmdlet]::CommonParameters
foreach ($name in $needs) {
    if (-not $PSBoundParameters[$name]) { throw "$Action needs -$name." }
    if ($name -ne 'InstanceId' -and $PSBoundParameters[$name] -like '-*') { throw "A flag stands in place of the value of -$name." }
}
foreach ($name in $PSBoundParameters.Keys) {
    if ($PSBoundParameters[$name] -and $name -notin $needs + $takes + $common) { throw "$Action does not take -$name." }
}

switch ($Action) {
    # A dry run comes first, and the real run is tied to it, so only what was listed is rewound.
    'RewindFailed' {
        $filter = @{ runtimeStatus = @('Failed'); errorContains = $ErrorText }
        $plan = Invoke-Scan rewinds (ConvertTo-Json @{ filter = $filter; reason = $Reason; dryRun = $true })
        Write-Note "Instances to rewind: $([int] $plan.counters.planned)."
        if ($DryRun -or -not $plan.counters.planned) { return Get-Outcome $plan }
        Get-Outcome $plan | Where-Object outcome -NE planned

        $run = Invoke-Scan rewinds (ConvertTo-Json @{ fromScan = $plan.id; reason = $Reason })
        Get-Outcome $run
        Write-Note "Rewound: $([int] $run.counters.rewound). To take it back: POST scans/$($run.id)/undo"
        if ($run.counters.failed) { throw 'Some rewinds failed.' }
    }
    'Replay' {
        $replay = Invoke-Api POST "instances/-/replay?instanceId=$([uri]::EscapeDataString($InstanceId))" '{}'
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
