/* An image for bare metal. toolchain/bare_metal.py defines memory_start and memory_end before this.

   The jobs come last, since run/images.py fills them in later. The stack is at the end of memory,
   and buffers grow down from it, so no address depends on which jobs share an image. */

ENTRY(_start)

PHDRS {
  program PT_LOAD FLAGS(7);
  jobs PT_LOAD FLAGS(4);
  threads PT_TLS;
}

/* Some test benches load only whole words of a wide bus. */
SECTIONS {
  . = memory_start;
  .text : { KEEP(*(.text.entry)) *(.text .text.*) . = ALIGN(256); } :program
  .tohost : ALIGN(4096) { KEEP(*(.tohost)) . = ALIGN(256); } :program
  .rodata : ALIGN(256) {
    *(.rodata .rodata.* .srodata .srodata.* .data.rel.ro .data.rel.ro.* .got .got.*)
    . = ALIGN(8);
    constructors_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    constructors_end = .;
    . = ALIGN(256);
  } :program
  .tdata : ALIGN(256) { *(.tdata .tdata.*) } :program :threads
  .tbss : { *(.tbss .tbss.*) } :program :threads
  thread_data_start = ADDR(.tdata);
  thread_data_end = ADDR(.tdata) + SIZEOF(.tdata);
  .data : ALIGN(256) {
    *(.bss.buffers) /* large, and written before it is read */
    . = ALIGN(64);
    variables_start = .;
    *(.data .data.* .sdata .sdata.* .sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(64);
    thread_variables = .;
    . += ADDR(.tbss) + SIZEOF(.tbss) - ADDR(.tdata);
    . = ALIGN(64);
    variables_end = .;
    . += variables_end - variables_start; /* for a copy of them */
    . = ALIGN(256);
  } :program
  .jobs : ALIGN(4096) { image_jobs = .; QUAD(0) } :jobs
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .note .note.*) }
}
