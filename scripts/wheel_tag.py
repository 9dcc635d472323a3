"""Print the tag of a wheel built here. It needs this version of glibc, or a later one."""

import os
import platform
import sys
import sysconfig

version = f"cp{sys.version_info.major}{sys.version_info.minor}"
abi = "cp" + sysconfig.get_config_var("SOABI").split("-")[1]
major, minor = str(os.confstr("CS_GNU_LIBC_VERSION")).split()[1].split(".")[:2]
print(f"{version}-{abi}-manylinux_{major}_{minor}_{platform.machine()}")
