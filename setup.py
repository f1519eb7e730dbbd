"""Builds the Cython extensions; everything else is in pyproject.toml.

docs/contributing.md lists the environment variables that change the build.
"""

import multiprocessing
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError
from setuptools.modified import newer_group

PACKAGE = Path("strkern")
RUNTIME = PACKAGE / "_core" / "runtime"
SANITIZE = os.environ.get("STRKERN_SANITIZE") == "1"
OPTIMIZE = os.environ.get("STRKERN_OPTIMIZE", "1" if SANITIZE else "3")
GENERATED = Path("build", "sanitize" if SANITIZE else "cython")
# Cython's support code for memory views is compiled once, into this module.
SUPPORT = "strkern._core.runtime._cyutility"
INCLUDE = re.compile(r'^#include "(\w+\.hpp)"', re.MULTILINE)
OPENMP_PROBE = "#include <omp.h>\nint main() { return omp_get_max_threads() < 1; }\n"


class BuildExtensions(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def run(self):
        # pip builds an editable install in a new folder, where every module would seem stale.
        if self.inplace and not self.force:
            self.extensions = list(filter(self.is_stale, self.extensions))
        super().run()

    def is_stale(self, extension):
        inputs = extension.sources + extension.depends
        return newer_group(inputs, self.get_ext_fullpath(extension.name))

    def build_extensions(self):
        msvc = self.compiler.compiler_type == "msvc"
        # Setting CFLAGS drops Python's own flags, so optimisation is asked for here.
        gnu_flags = [f"-O{OPTIMIZE}", "-g0", "-std=c++17", "-fno-math-errno"]
        flags = ["/O2", "/std:c++17"] if msvc else gnu_flags
        sanitizer = ["-fsanitize=address"] if SANITIZE else []
        if SANITIZE:
            flags += [*sanitizer, "-g", "-D_GLIBCXX_ASSERTIONS"]
        if not msvc and shutil.which("ccache"):
            self.compiler.compiler_so_cxx = ["ccache", *self.compiler.compiler_so_cxx]
        for extension in self.extensions:
            starts_threads = str(RUNTIME / "team.hpp") in extension.depends
            compile_threads, link_threads = self.thread_flags(msvc) if starts_threads else ([], [])
            extension.extra_compile_args = flags + compile_threads
            extension.extra_link_args = sanitizer + link_threads
        super().build_extensions()

    def thread_flags(self, msvc):
        if msvc:
            flags = ["/openmp"], []
        elif sys.platform == "darwin":
            flags = ["-Xpreprocessor", "-fopenmp"], ["-lomp"]
        else:
            flags = ["-fopenmp"], ["-fopenmp"]
        if os.environ.get("STRKERN_OPENMP") != "0" and self.links(OPENMP_PROBE, *flags):
            return flags
        print("Building without OpenMP: strkern will use all cores through C++ threads.")
        return ([], []) if msvc else (["-pthread"], ["-pthread"])

    def links(self, program, compile_flags, link_flags):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.cpp")
            source.write_text(program)
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=compile_flags)
                self.compiler.link_shared_lib(objects, "probe", folder, extra_postargs=link_flags)
            except (CompileError, LinkError):
                return False
        return True


def extension(source):
    name = ".".join(source.with_suffix("").parts)
    return Extension(name, [str(source)], [str(source.parent), str(RUNTIME)], language="c++")


def included_headers(source, folders):
    """Yield the package's headers that a C++ file includes, directly or through others."""
    for name in set(INCLUDE.findall(source.read_text("utf-8"))):
        header = next(path for folder in folders if (path := Path(folder, name)).exists())
        yield str(header)
        yield from included_headers(header, folders)


def with_headers(module):
    headers = included_headers(Path(module.sources[0]), module.include_dirs)
    module.depends = ["setup.py", *sorted(set(headers))]
    return module


def translated_modules():
    modules = map(extension, sorted(PACKAGE.rglob("*.pyx")))
    return cythonize(
        [*modules, Extension(SUPPORT, [str(RUNTIME / "_cyutility.cpp")])],
        build_dir=str(GENERATED),
        shared_utility_qualified_name=SUPPORT,
        # A worker that is not forked could not find this script again under pip.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            # Otherwise Cython advises against each of the bounds checks.
            "show_performance_hints": not SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )


setup(
    cmdclass={"build_ext": BuildExtensions},
    ext_modules=list(map(with_headers, translated_modules())),
)
