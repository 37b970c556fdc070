export DOTNET_ROOT=/opt/conda/lib/dotnet DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 \
	DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=0
cp -r /case work
cd work
$DOTNET_ROOT/dotnet build --disable-build-servers --output out >&2
$DOTNET_ROOT/dotnet out/work.dll
