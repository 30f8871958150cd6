# Two functions, each of which is deployed only if its first parameter is set:
#
#   Convert   InputBucket        converts each object created in that new bucket into a Parquet table
#   Maintain  MaintainSchedule   runs `sediment maintain` on all tables under the output prefix
#
#   mvn package -DskipTests
#   sam deploy --guided --template conf/lambda.yaml
#
# Outside a checkout, point CodeUri at the Lambda zip. docs/lambda.md lists the variables.
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Converts files uploaded to S3 into a Parquet table, and maintains tables.

Parameters:
  InputBucket:
    Type: String
    Default: ""
    Description: Name of the bucket that this stack creates and watches.
  OutputBucket:
    Type: String
    Description: Name of another, existing bucket for the tables.
  OutputPrefix:
    Type: String
    Default: lake
    Description: The prefix of the tables, and of their schemas, rejects and manifests.
  Table:
    Type: String
    Default: ""
    Description: The table of the converted files. Required with InputBucket.
  Columns:
    Type: String
    Default: ""
    Description: Such as "id bigint, price decimal(10,2)". Empty infers them.
  TimeField:
    Type: String
    Default: ""
  PartitionBy:
    Type: String
    Default: ""
  MaintainSchedule:
    Type: String
    Default: ""
    Description: Such as "rate(1 hour)".
  MaintainConfig:
    Type: String
    Default: ""
    AllowedPattern: ([a-z0-9.-]+/.+)?
    Description: BUCKET/KEY of the daemons' settings file. Without it, no row expires.

Rules:
  TableIsSet:
    RuleCondition: !Not [!Equals [!Ref InputBucket, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref Table, ""]]
        AssertDescription: InputBucket requires Table.

Conditions:
  HasInputBucket: !Not [!Equals [!Ref InputBucket, ""]]
  HasMaintainSchedule: !Not [!Equals [!Ref MaintainSchedule, ""]]
  HasMaintainConfig: !Not [!Equals [!Ref MaintainConfig, ""]]

Resources:
  Inbox:
    Type: AWS::S3::Bucket
    Condition: HasInputBucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Ref InputBucket

  FailedEvents:
    Type: AWS::SQS::Queue
    Condition: HasInputBucket
    Properties:
      MessageRetentionPeriod: 1209600

  Convert:
    Type: AWS::Serverless::Function
    Condition: HasInputBucket
    Properties:
      CodeUri: ../target/sediment-0.1.0-lambda.zip
      Handler: dev.sediment.cli.LambdaHandler
      Runtime: java25
      Architectures: [arm64]
      # Lambda allocates one full vCPU from 1,769 MB.
      MemorySize: 1769
      Timeout: 900
      EphemeralStorage:
        Size: 4096
      DeadLetterQueue:
        Type: SQS
        TargetArn: !GetAtt FailedEvents.Arn
      Environment:
        Variables:
          # Lambda disables the optimising compiler, which suits only short requests.
          JAVA_TOOL_OPTIONS: >-
            -XX:TieredStopAtLevel=4 --enable-native-access=ALL-UNNAMED
            --sun-misc-unsafe-memory-access=allow
          SEDIMENT_OUTPUT: !Sub s3://${OutputBucket}/${OutputPrefix}/${Table}
          SEDIMENT_TRIGGER_PREFIX: ""
          SEDIMENT_CONVERT_COLUMNS: !Ref Columns
          SEDIMENT_CONVERT_TIME_FIELD: !Ref TimeField
          SEDIMENT_CONVERT_PARTITION_BY: !Ref PartitionBy
      Policies:
        - Statement:
            - Effect: Allow
              Action: s3:ListBucket
              Resource:
                - !Sub arn:${AWS::Partition}:s3:::${InputBucket}
                - !Sub arn:${AWS::Partition}:s3:::${OutputBucket}
            - Effect: Allow
              Action: s3:GetObject
              Resource: !Sub arn:${AWS::Partition}:s3:::${InputBucket}/*
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
              Resource: !Sub arn:${AWS::Partition}:s3:::${OutputBucket}/${OutputPrefix}/*
      Events:
        NewObject:
          Type: S3
          Properties:
            Bucket: !Ref Inbox
            Events: s3:ObjectCreated:*

  Maintain:
    Type: AWS::Serverless::Function
    Condition: HasMaintainSchedule
    Properties:
      CodeUri: ../target/sediment-0.1.0-lambda.zip
      Handler: dev.sediment.cli.MaintainLambdaHandler
      Runtime: java25
      Architectures: [arm64]
      MemorySize: 1769
      Timeout: 900
      # One commit's files and their merged copy.
      EphemeralStorage:
        Size: 2048
      # The next scheduled run is the retry.
      EventInvokeConfig:
        MaximumRetryAttempts: 0
      Environment:
        Variables:
          JAVA_TOOL_OPTIONS: >-
            -XX:TieredStopAtLevel=4 --enable-native-access=ALL-UNNAMED
            --sun-misc-unsafe-memory-access=allow
          SEDIMENT_OUTPUT: !Sub s3://${OutputBucket}/${OutputPrefix}
          SEDIMENT_CONFIG: !If [HasMaintainConfig, !Sub "s3://${MaintainConfig}", !Ref AWS::NoValue]
      # docs/permissions.md lists what a catalog, a KMS key or a schema file in S3 adds.
      Policies:
        - Statement:
            - Effect: Allow
              Action: s3:ListBucket
              Resource: !Sub arn:${AWS::Partition}:s3:::${OutputBucket}
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
              Resource: !Sub arn:${AWS::Partition}:s3:::${OutputBucket}/${OutputPrefix}/*
            - Effect: Deny
              Action: s3:DeleteObject
              Resource:
                - !Sub arn:${AWS::Partition}:s3:::${OutputBucket}/${OutputPrefix}/_batches/*
                - !Sub arn:${AWS::Partition}:s3:::${OutputBucket}/${OutputPrefix}/_commits/*
                - !Sub arn:${AWS::Partition}:s3:::${OutputBucket}/${OutputPrefix}/_notes/*
                - !Sub arn:${AWS::Partition}:s3:::${OutputBucket}/${OutputPrefix}/_schemas/*
            - !If
              - HasMaintainConfig
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub arn:${AWS::Partition}:s3:::${MaintainConfig}
              - !Ref AWS::NoValue
      Events:
        Schedule:
          Type: Schedule
          Properties:
            Schedule: !Ref MaintainSchedule
