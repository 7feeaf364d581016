//===- Flags.td - The command line of nvcc --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

include "llvm/Option/OptParser.td"

def Honoured : OptionGroup<"honoured">;

// Each of nvcc's flags has a long and a short name, and a value follows either
// an equals sign or a space.
multiclass Switch<string Long, string Short, OptionGroup G = Honoured> {
  def NAME : Flag<["--"], Long>, Group<G>;
  def _short : Flag<["-"], Short>, Alias<!cast<Option>(NAME)>;
}
multiclass Value<string Long, string Short, OptionGroup G = Honoured> {
  def NAME : Separate<["--"], Long>, Group<G>;
  def _eq : Joined<["--"], Long # "=">, Alias<!cast<Option>(NAME)>;
  def _short_eq : Joined<["-"], Short # "=">, Alias<!cast<Option>(NAME)>;
  // After a name of one letter, the value may also follow directly.
  if !eq(!size(Short), 1) then
    def _short : JoinedOrSeparate<["-"], Short>, Alias<!cast<Option>(NAME)>;
  else
    def _short : Separate<["-"], Short>, Alias<!cast<Option>(NAME)>;
}
multiclass NamedSwitch<string Name, OptionGroup G = Honoured>
    : Switch<Name, Name, G>;
multiclass NamedValue<string Name, OptionGroup G = Honoured>
    : Value<Name, Name, G>;

def ptxguard : Joined<["--", "-"], "ptxguard-">;

// Where to stop.
defm preprocess : Switch<"preprocess", "E">;
defm M : Switch<"generate-dependencies", "M">;
defm MM : Switch<"generate-nonsystem-dependencies", "MM">;
defm ptx : NamedSwitch<"ptx">;
defm cubin : NamedSwitch<"cubin">;
defm fatbin : NamedSwitch<"fatbin">;
defm compile : Switch<"compile", "c">;
defm dc : Switch<"device-c", "dc">;
defm dw : Switch<"device-w", "dw">;
defm dlink : Switch<"device-link", "dlink">;
defm lib : NamedSwitch<"lib">;
defm link : NamedSwitch<"link">;
defm run : NamedSwitch<"run">;

// The driver itself.
defm version : Switch<"version", "V">;
defm list_code : Switch<"list-gpu-code", "code-ls">;
defm list_arch : Switch<"list-gpu-arch", "arch-ls">;
defm dryrun : NamedSwitch<"dryrun">;
defm verbose : Switch<"verbose", "v">;
defm options_file : Value<"options-file", "optf">;
defm output : Value<"output-file", "o">;
defm output_directory : Value<"output-directory", "odir">;
defm language : NamedValue<"x">;
defm run_args : NamedValue<"run-args">;
defm threads : Value<"threads", "t">;
defm ccbin : Value<"compiler-bindir", "ccbin">;
defm forward_to_compiler : NamedSwitch<"forward-unknown-to-host-compiler">;
defm forward_to_linker : NamedSwitch<"forward-unknown-to-host-linker">;
defm forward_to_both : NamedSwitch<"forward-unknown-opts">;

// The language.
defm define : Value<"define-macro", "D">;
defm undefine : Value<"undefine-macro", "U">;
defm include_path : Value<"include-path", "I">;
defm system_include : Value<"system-include", "isystem">;
defm pre_include : Value<"pre-include", "include">;
defm MD : Switch<"generate-dependencies-with-compile", "MD">;
defm MMD : Switch<"generate-nonsystem-dependencies-with-compile", "MMD">;
defm MP : Switch<"generate-dependency-targets", "MP">;
defm MF : Value<"dependency-output", "MF">;
defm MT : Value<"dependency-target-name", "MT">;
defm std : NamedValue<"std">;
defm extended_lambda : NamedSwitch<"extended-lambda">;
defm expt_extended_lambda : NamedSwitch<"expt-extended-lambda">;
defm relaxed_constexpr : NamedSwitch<"expt-relaxed-constexpr">;
defm no_exceptions : Switch<"no-exceptions", "noeh">;
defm template_depth : NamedValue<"ftemplate-depth">;
defm template_backtrace : NamedValue<"ftemplate-backtrace-limit">;
defm default_stream : NamedValue<"default-stream">;
defm Xcudafe : Value<"cudafe-options", "Xcudafe">;
defm no_warnings : Switch<"disable-warnings", "w">;
defm Werror : NamedValue<"Werror">;
defm max_errors : NamedValue<"fmax-errors">;
defm stdlib : NamedValue<"stdlib">;
defm Wconversion : NamedSwitch<"Wconversion">;
defm Wreorder : NamedSwitch<"Wreorder">;
defm Wno_deprecated : NamedSwitch<"Wno-deprecated-declarations">;

// Host code.
defm optimize : Value<"optimize", "O">;
defm debug : Switch<"debug", "g">;
defm profile : Switch<"profile", "pg">;
defm Xcompiler : Value<"compiler-options", "Xcompiler">;
def machine : Separate<["--", "-"], "machine">;
def : Joined<["--"], "machine=">, Alias<machine>;
def : Separate<["-"], "m">, Alias<machine>;
def : Flag<["--", "-"], "m64">, Alias<machine>, AliasArgs<["64"]>;
def : Flag<["--", "-"], "m32">, Alias<machine>, AliasArgs<["32"]>;

// Device code.
defm arch : Value<"gpu-architecture", "arch">;
defm gpu_code : Value<"gpu-code", "code">;
defm gencode : Value<"generate-code", "gencode">;
defm rdc : Value<"relocatable-device-code", "rdc">;
defm device_debug : Switch<"device-debug", "G">;
defm dopt : NamedValue<"dopt">;
defm maxrregcount : NamedValue<"maxrregcount">;
defm fast_math : NamedSwitch<"use_fast_math">;
defm ftz : NamedValue<"ftz">;
defm prec_div : NamedValue<"prec-div">;
defm prec_sqrt : NamedValue<"prec-sqrt">;
defm fmad : NamedValue<"fmad">;
defm resource_usage : Switch<"resource-usage", "res-usage">;
defm lineinfo : Switch<"generate-line-info", "lineinfo">;
defm Xptxas : Value<"ptxas-options", "Xptxas">;
defm Xfatbin : Value<"fatbin-options", "Xfatbin">;
defm compress_mode : NamedValue<"compress-mode">;
defm no_compress : NamedSwitch<"no-compress">;

// Linking.
defm library : Value<"library", "l">;
defm library_path : Value<"library-path", "L">;
defm shared : NamedSwitch<"shared">;
defm cudart : NamedValue<"cudart">;
defm cudadevrt : NamedValue<"cudadevrt">;
defm no_device_link : Switch<"no-device-link", "nodlink">;
defm Xlinker : Value<"linker-options", "Xlinker">;
defm Xnvlink : Value<"nvlink-options", "Xnvlink">;

// What these ask for is so without them.
def Implied : OptionGroup<"implied">;
defm any_compiler : NamedSwitch<"allow-unsupported-compiler", Implied>;
defm old_targets : NamedSwitch<"Wno-deprecated-gpu-targets", Implied>;
defm diag_suppress : NamedValue<"diag-suppress", Implied>;
defm no_error_number : Switch<"no-display-error-number", "no-err-no", Implied>;
defm utf8 : NamedSwitch<"utf-8", Implied>;
defm simt_only : NamedSwitch<"simt-only", Implied>;

// A correct program comes out without these. Each draws a warning.
def Ignored : OptionGroup<"ignored">;
defm keep : NamedSwitch<"keep", Ignored>;
defm keep_dir : NamedValue<"keep-dir", Ignored>;
defm save_temps : NamedSwitch<"save-temps", Ignored>;
defm objtemp : Switch<"objdir-as-tempdir", "objtemp", Ignored>;
defm dlto : Switch<"dlink-time-opt", "dlto", Ignored>;
defm lto : NamedSwitch<"lto", Ignored>;
defm restrict : NamedSwitch<"restrict", Ignored>;
defm vectorization : NamedSwitch<"extra-device-vectorization", Ignored>;
defm source_in_ptx : Switch<"source-in-ptx", "src-in-ptx", Ignored>;
defm split_compile : NamedValue<"split-compile", Ignored>;
defm split_compile_extended : NamedValue<"split-compile-extended", Ignored>;
defm fast_compile : Value<"Ofast-compile", "Ofc", Ignored>;
defm opt_info : Value<"optimization-info", "opt-info", Ignored>;
defm jump_tables : Value<"jump-table-density", "jtd", Ignored>;
defm concat : NamedSwitch<"concat", Ignored>;
defm prune : NamedSwitch<"prune", Ignored>;
defm Xnvprune : Value<"nvprune-options", "Xnvprune", Ignored>;
defm controls : NamedValue<"apply-controls", Ignored>;
defm skip_check : NamedSwitch<"skip-ptx-semantics-check", Ignored>;
defm jobserver : NamedSwitch<"jobserver", Ignored>;
defm time : NamedValue<"time", Ignored>;
defm random_seed : NamedValue<"frandom-seed", Ignored>;
defm template_stub : NamedValue<"static-global-template-stub", Ignored>;
defm hidden : NamedValue<"device-entity-has-hidden-visibility", Ignored>;
defm Xcicc : Value<"cicc-options", "Xcicc", Ignored>;
defm diag_error : NamedValue<"diag-error", Ignored>;
defm diag_warn : NamedValue<"diag-warn", Ignored>;
defm error_number : Switch<"display-error-number", "err-no", Ignored>;
defm brief : Value<"brief-diagnostics", "brief-diag", Ignored>;
defm Wdefault_stream : NamedSwitch<"Wdefault-stream-launch", Ignored>;
defm Wlaunch_bounds : NamedSwitch<"Wmissing-launch-bounds", Ignored>;
defm Wlambda_this : NamedSwitch<"Wext-lambda-captures-this", Ignored>;
defm optimized_lto : NamedSwitch<"gen-opt-lto", Ignored>;
defm time_trace : NamedValue<"fdevice-time-trace", Ignored>;
defm no_profile : Switch<"dont-use-profile", "noprof", Ignored>;
defm host_lists : Switch<"no-host-device-initializer-list", "nohdinitlist", Ignored>;
defm host_moves : Switch<"no-host-device-move-forward", "nohdmoveforward", Ignored>;

// Without these the output would be something else. Each is an error.
def Refused : OptionGroup<"refused">;
defm cuda : NamedSwitch<"cuda", Refused>;
defm optix_ir : NamedSwitch<"optix-ir", Refused>;
defm ltoir : NamedSwitch<"ltoir", Refused>;
defm clean : Switch<"clean-targets", "clean", Refused>;
defm relocatable_link : Switch<"relocatable-link", "r", Refused>;
defm ewp : Switch<"extensible-whole-program", "ewp", Refused>;
defm keep_functions : NamedSwitch<"keep-device-functions", Refused>;
defm libdevice_directory : Value<"libdevice-directory", "ldir", Refused>;
defm target_directory : Value<"target-directory", "target-dir", Refused>;
defm stack_protector : NamedValue<"device-stack-protector", Refused>;
defm arbin : Value<"archiver-binary", "arbin", Refused>;
defm Xarchive : Value<"archive-options", "Xarchive", Refused>;
defm syntax_only : NamedSwitch<"fdevice-syntax-only", Refused>;
defm relocatable_ptx : Switch<"relocatable-ptx", "reloc-ptx", Refused>;
defm tools_patch : Switch<"compile-as-tools-patch", "astoolspatch", Refused>;
defm sanitize : NamedValue<"sanitize", Refused>;
defm device_sanitize : NamedValue<"fdevice-sanitize", Refused>;
defm tile : NamedSwitch<"enable-tile", Refused>;
defm tile_only : NamedSwitch<"tile-only", Refused>;
defm tile_bitcode : NamedSwitch<"tilebc", Refused>;
defm tile_cubin : NamedSwitch<"tilecubin", Refused>;
defm tile_fatbin : NamedSwitch<"tilefatbin", Refused>;
defm script : Value<"host-linker-script", "hls", Refused>;
defm augment_script : Switch<"augment-host-linker-script", "aug-hls", Refused>;
// Not a Value, whose -e would take in the host's flags that start with it.
def entries : Separate<["--"], "entries">, Group<Refused>;
def : Joined<["--"], "entries=">, Alias<entries>;
def : Separate<["-"], "e">, Alias<entries>;
