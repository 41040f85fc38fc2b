"""Builds C# programs with the SDK's compiler alone, since `dotnet build` would need the network."""

import json
from pathlib import Path

from support import run
from support.runtimes import installed

DOTNET_SETTINGS = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def build_dotnet(source, folder=Path(), libraries=()):
    """Gives the command that runs the program."""
    top = installed("dotnet").parents[1] / "lib" / "dotnet"
    (framework,) = top.glob("shared/Microsoft.NETCore.App/*")
    (compiler,) = top.glob("sdk/*/Roslyn/bincore/csc.dll")
    libraries = ("System.Private.CoreLib", "System.Runtime", "System.Console", *libraries)
    references = [f"-r:{framework / name}.dll" for name in libraries]
    program = folder.absolute() / f"{source.stem}.dll"
    run(top / "dotnet", compiler, "-o", f"-out:{program}", *references, source, env=DOTNET_SETTINGS)
    needs = {"name": "Microsoft.NETCore.App", "version": framework.name}
    settings = json.dumps({"runtimeOptions": {"framework": needs}})
    program.with_suffix(".runtimeconfig.json").write_text(settings)
    return top / "dotnet", program
