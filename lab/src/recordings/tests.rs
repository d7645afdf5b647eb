//! Reading sets, from tiny made-up tables.

use std::{fs, sync::Arc};
use stillyou_proto::v1::TouchAction;

use ::parquet::{
    data_type::{ByteArrayType, DoubleType, Int64Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};
use tempfile::TempDir;

use super::*;

const SESSIONS: &str =
    "user,session,split,device,width_px,height_px,dpi\na,1,dev,Slab,480,800,233.5\nb,1,train,Slab,,,\n";
const TOUCH: &str = "user,session,t_us,pointer,action,x_px,y_px,pressure,size\n\
    a,1,0,0,down,1.5,2,0.25,\nb,1,5,0,down,9,9,1,1\na,1,16000,0,up,3.125,4,0.5,\n";

fn folder(tables: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    tables.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn read_csv(sessions: &str, touch: &str) -> Result<Vec<Recording>> {
    read(folder(&[("sessions.csv", sessions), ("touch.csv", touch)]).path(), Split::Dev)
}

#[test]
fn a_split_reads_into_the_events_that_its_phones_would_send() {
    let [recording] = &read_csv(SESSIONS, TOUCH).unwrap()[..] else { panic!("there is one dev session") };
    assert_eq!(recording.phone, Phone { model: "Slab".into(), width_px: 480, height_px: 800, dpi: 233.5 });
    let touches = timeline::pack(&recording.events).touches.unwrap();
    assert_eq!(touches.action().collect::<Vec<_>>(), [TouchAction::Down, TouchAction::Up]);
    assert_eq!((touches.time_us, touches.x_px), (vec![0, 16_000], vec![1.5, 3.125]));
    assert_eq!((touches.pressure, touches.size), (vec![0.25, 0.5], vec![]));
}

#[test]
fn csv_as_spreadsheets_save_it_reads_the_same() {
    let habits: [fn(&str) -> String; 9] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace(',', ";").replace('.', ","),
        |text| text.replace(',', "\t"),
        |text| text.replace("16000", "1.600000e+04").replace("480", "4.8E+02"),
        |text| text.replace(',', " , "),
        |text| text.replace("user,session", "USER,Session").replace("x_px", "X px"),
        |text| text.replace('\n', "\n\n,,,\n"),
        |text| format!("Study of 2 May; user list\n\n{text}"),
    ];
    for habit in habits {
        let touch = habit(TOUCH);
        assert_eq!(
            read_csv(&habit(SESSIONS), &touch).unwrap(),
            read_csv(SESSIONS, TOUCH).unwrap(),
            "{touch}"
        );
    }
}

#[test]
fn a_bad_row_is_named_by_file_line_and_cause() {
    for (row, cause) in [
        ("a,1,16.000,0,up,3,4,1,1", "t_us is \"16.000\", but must be a whole number"),
        ("a,1,1.6E+04,0,up,3,4,1,1", "may have lost digits"),
        ("a,1,9,0,hover,3,4,1,1", "must be one of down, move, up, cancel"),
        ("a,1,9,0,up,NaN,4,1,1", "x_px is \"NaN\", but must be a finite number"),
        ("a,1,9,0,up,\"1,234\",4,1,1", "no thousands separator"),
        ("a,1,9,0,up,3,5,4,1,1", "10 fields under 9 headings"),
        ("a,1,9,0,up,3,4", "cut short"),
        ("a,1,9,0,up,,4,1,1", "x_px is empty"),
        ("a,2,9,0,up,3,4,1,1", "session 2 of user a is not in the sessions table"),
    ] {
        let touch = format!("{TOUCH}\n{row}\n").replace('\n', "\r\n");
        let message = format!("{:#}", read_csv(SESSIONS, &touch).unwrap_err());
        assert!(message.contains("touch.csv: line 6: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn nobody_is_in_both_splits() {
    let error = read_csv(&format!("{SESSIONS}a,2,train,Slab,,,\n"), TOUCH).unwrap_err();
    assert!(format!("{error:#}").contains("line 4: user a is in both train and dev"));
}

#[test]
fn parquet_with_nulls_reads_as_its_csv_does() {
    let schema = "message touch { required binary user (UTF8); required binary action (UTF8);
        required int64 session; required int64 t_us; required int64 pointer;
        required double x_px; required double y_px; optional double pressure; }";
    let set = folder(&[("sessions.csv", SESSIONS)]);
    let file = fs::File::create(set.path().join("touch.parquet")).unwrap();
    let mut writer =
        SerializedFileWriter::new(file, Arc::new(parse_message_type(schema).unwrap()), Arc::default())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    for place in 0..8 {
        let mut column = group.next_column().unwrap().unwrap();
        match place {
            0 | 1 => column.typed::<ByteArrayType>().write_batch(
                &[["a", "a"], ["down", "up"]][place].map(Into::into),
                None,
                None,
            ),
            2..=4 => {
                column.typed::<Int64Type>().write_batch(&[[1, 1], [0, 9], [0, 0]][place - 2], None, None)
            }
            5 | 6 => column.typed::<DoubleType>().write_batch(&[1.5, 2.5], None, None),
            _ => column.typed::<DoubleType>().write_batch(&[0.5], Some(&[0, 1]), None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();

    let csv =
        "user,session,t_us,pointer,action,x_px,y_px,pressure\na,1,0,0,down,1.5,1.5,\na,1,9,0,up,2.5,2.5,0.5";
    assert_eq!(read(set.path(), Split::Dev).unwrap(), read_csv(SESSIONS, csv).unwrap());
}

#[test]
fn sensors_are_merged_in_time_and_each_reading_falls_in_one_second() {
    let motion =
        "user,session,sensor,t_us,x,y,z\na,1,gyroscope,2000000,1,2,3\na,1,accelerometer,999999,4,5,6\n";
    let recordings =
        read(folder(&[("sessions.csv", SESSIONS), ("motion.csv", motion)]).path(), Split::Dev).unwrap();
    let values =
        |events| timeline::pack(events).motion.into_iter().flat_map(|motion| motion.x).collect::<Vec<_>>();
    let seconds: Vec<_> =
        timeline::seconds(&recordings[0].events, 2_000_001).map(|(at, e)| (at, values(e))).collect();
    assert_eq!(seconds, [(1_000_000, vec![4.0]), (2_000_000, vec![]), (3_000_000, vec![1.0])]);
}
