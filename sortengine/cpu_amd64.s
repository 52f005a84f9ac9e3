//go:build !purego

#include "textflag.h"

// func shortChecksum(data []byte) uint32
TEXT ·shortChecksum(SB), NOSPLIT, $0-28
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
	MOVL $-1, AX
	SUBQ $16, CX
	JB   eight

sixteen:
	CRC32Q (SI), AX
	CRC32Q 8(SI), AX
	ADDQ   $16, SI
	SUBQ   $16, CX
	JAE    sixteen

	// The low four bits of CX still count the bytes left.
eight:
	TESTB  $8, CX
	JZ     four
	CRC32Q (SI), AX
	ADDQ   $8, SI

four:
	TESTB  $4, CX
	JZ     two
	CRC32L (SI), AX
	ADDQ   $4, SI

two:
	TESTB  $2, CX
	JZ     one
	CRC32W (SI), AX
	ADDQ   $2, SI

one:
	TESTB  $1, CX
	JZ     done
	CRC32B (SI), AX

done:
	NOTL AX
	MOVL AX, ret+24(FP)
	RET

// func prefetch(block []byte, entries []entry, span int)
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVQ  block_base+0(FP), DI
	MOVQ  entries_base+24(FP), SI
	MOVQ  entries_len+32(FP), CX
	MOVQ  span+48(FP), DX
	TESTQ CX, CX
	JZ    done

record:
	// An entry's low half is its offset. A prefetch past the block cannot fault.
	MOVL (SI), AX
	ADDQ DI, AX
	LEAQ -1(AX)(DX*1), BX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line
	PREFETCHT0 (BX)
	ADDQ       $8, SI
	DECQ       CX
	JNZ        record

done:
	RET
